"""Reading a recipe script as text, to learn how it would start its trainer."""
