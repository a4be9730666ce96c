"""What a reviewer learns about rules from the development patients. No Django here."""
