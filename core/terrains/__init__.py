"""What a snake moves on and among. The world's z is up, and a snake starts at the origin, facing +x."""
