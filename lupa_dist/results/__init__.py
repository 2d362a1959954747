"""What a profile is made of: figures, findings and coverage, first as a draft and then as published."""
