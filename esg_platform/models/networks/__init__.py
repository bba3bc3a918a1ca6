"""Small neural networks, trained many at a time. Only training imports TensorFlow."""
