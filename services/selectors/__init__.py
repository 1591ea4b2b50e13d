"""Methods that rank features; `registry` lists them."""
