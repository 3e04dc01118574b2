"""Cross-entropy on the hardest tokens of each step, as a starting point for your own loss."""

import keel


# A BatchLoss sees the whole global batch, so it may sort it or take a quantile.
class MyLoss(keel.BatchLoss, name="my_loss"):
    """Cross-entropy on the batch's hardest tokens."""

    skipped: float = 0.5  # This is the option loss.skipped: the fraction of tokens to leave out.

    def compute(self, scores: keel.BatchScores, out: keel.Terms) -> None:
        nll = -scores.log_prob
        is_hard = nll >= nll.quantile(self.skipped) - keel.TIE
        out.minimize("hard_nll", keel.per_token(nll).weighted_by(is_hard))
        out.report("nll", keel.per_token(nll))
