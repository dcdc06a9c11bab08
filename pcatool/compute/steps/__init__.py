"""What can be done to rows before they are centred. `pcatool/methods.py` lists the steps."""
