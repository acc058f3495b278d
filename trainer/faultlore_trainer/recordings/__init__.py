"""Reading recordings and labels as plants save them."""
