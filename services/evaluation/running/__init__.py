"""An experiment as steps, and running them on this machine."""
