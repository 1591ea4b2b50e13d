"""The routes, one module for each kind of resource. `@needs` says who may call each."""
