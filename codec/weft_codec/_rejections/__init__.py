"""What the API's rejection of a request is about, and how to repair a body for it."""
