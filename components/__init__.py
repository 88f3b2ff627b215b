"""What joins the two sides: the mailbox, the mechanical half of a part, and the parts."""
