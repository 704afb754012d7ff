"""`Module` and the layers, which hold parameters and settings for the functions one folder up."""
