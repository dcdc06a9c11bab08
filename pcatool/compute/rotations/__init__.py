"""Rotations of the components. `pcatool/methods.py` lists them."""
