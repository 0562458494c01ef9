"""The resolver: it turns each finished bargaining into exactly one agreement."""
