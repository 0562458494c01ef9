"""What binds a party: the document of a deal, signatures over it, and the certificate."""
