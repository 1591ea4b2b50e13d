"""The winning list, refitted alone and described."""
