"""`mcdrop.save`. The frameworks are imported only when an object of theirs is passed."""
