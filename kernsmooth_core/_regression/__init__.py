"""The public functions and objects of local polynomial regression."""
