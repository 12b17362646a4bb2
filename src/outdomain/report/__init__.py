"""The page, its parts and their exports. It knows neither study."""
