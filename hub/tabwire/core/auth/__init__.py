"""Who is asking: tokens, signed-in users, and the origins that may connect."""
