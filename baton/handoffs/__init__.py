"""Who goes next: the routes, and the controls that follow them."""
