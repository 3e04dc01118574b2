"""A focal loss, as a starting point for your own loss."""

import keel


# In a TokenLoss, each token's value may depend only on that token.
class MyLoss(keel.TokenLoss, name="my_loss"):
    """Cross-entropy that down-weights likely tokens."""

    focus: float = 1.0  # This is the option loss.focus. At 0, the loss is plain cross-entropy.

    def compute(self, scores: keel.TokenScores, out: keel.Terms) -> None:
        weight = (1 - self.focus * scores.log_prob.exp()).square()
        out.minimize("focal", keel.per_token(-weight * scores.log_prob))
        out.report("accuracy", keel.per_token(scores.top_is_right))
