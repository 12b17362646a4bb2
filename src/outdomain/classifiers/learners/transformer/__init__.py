"""Fine-tuned and adapted Hugging Face encoders."""
