"""What each op computes, and the code generation that turns it into a loop."""
