"""What a user asks for: the experiment spec and each method's options."""
