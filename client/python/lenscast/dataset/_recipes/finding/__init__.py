"""Finding the models and pictures that a recipe names, and what their packages say of them."""
