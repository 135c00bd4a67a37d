"""Chat models, embedders and token counts: one file for each provider or job."""
