"""Times Quench beside the other engines that can run a model."""
