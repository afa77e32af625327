"""MicaSense RedEdge captures: tags, radiometry, panels and band alignment."""
