"""Users' questions, answered with the engines."""
