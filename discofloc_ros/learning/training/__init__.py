"""Making a model from generated buildings."""
