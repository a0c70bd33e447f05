"""Echo Memory: claims with evidence, which count only once their owner approves them."""
