"""What every part shares: errors, rules, findings, hints and small phrases."""
