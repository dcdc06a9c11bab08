"""How far rows lie from a model, and how far they may."""
