"""DPO, as a starting point for your own loss."""

from torch.nn.functional import logsigmoid

import keel


# A SequenceLoss may depend on a whole example. Its tokens may be split over ranks, so combine them
# only with the pooling methods, such as sum.
class MyLoss(keel.SequenceLoss, name="my_loss"):
    """Prefers the chosen response."""

    needs = keel.Needs(responses="pair", reference=True)
    beta: float = 0.1  # This is the option loss.beta.

    def compute(self, scores: keel.SequenceScores, out: keel.Terms) -> None:
        reward = self.beta * scores.sum(scores.log_prob - scores.reference_log_prob)
        margin = scores.chosen(reward) - scores.rejected(reward)
        out.minimize("preference", keel.per_example(-logsigmoid(margin)))
        out.report("accuracy", keel.per_example(margin > keel.TIE))
