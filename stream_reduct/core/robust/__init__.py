"""The `robust` method: the attributes for which noisy labels give evidence."""
