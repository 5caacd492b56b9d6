"""Loop shapes. They turn a formula for one element into a program for whole arrays, on any target."""
