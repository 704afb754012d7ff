"""`gradcheck`: compare the gradients of a function with finite differences, and then under every request."""
