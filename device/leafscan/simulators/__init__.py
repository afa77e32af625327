"""The devices at the wire level, and a scene renderer."""
