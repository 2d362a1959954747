"""The public functions. They open the input on its engine and hand it to the core."""
