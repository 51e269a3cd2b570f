"""From one transcript to another: shorter, rid of what was rejected, or in the OpenAI format."""
