"""The parts of a picture that every image format shares: layout, colours, lettering and timing."""
