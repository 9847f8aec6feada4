"""Pure functions from histories and the contents of tables to what is wrong in them."""
