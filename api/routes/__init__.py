"""The routes, one module for each kind of resource. `api.rules` says who may call them."""
