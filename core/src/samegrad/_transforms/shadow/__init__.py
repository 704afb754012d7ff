"""Shadow mode: check each kernel of a program against a second device, the *reference*."""
