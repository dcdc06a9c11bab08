"""The interactive report. Python makes every chart and sentence; the scripts only choose among them."""
