"""`xplace check`: every op in every dtype, against independent references and committed digests."""
