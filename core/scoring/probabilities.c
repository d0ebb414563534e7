/* Scores classes, and labels. A position makes one decision among its classes, or one for each label. */
#include "core/base/floats.h"
#include "core/scoring/method.h"

static const double least_likelihood = 1e-12;

typedef struct {
    bool right;
    double confidence; /* the probability of the answer */
    double likelihood; /* the probability of the truth */
    double brier, entropy;
} decision;

static void add_decision(mc_answer_sums *sums, decision added) {
    size_t bin = (size_t)fmin(fmax(ceil(added.confidence * MC_ECE_BINS) - 1, 0), MC_ECE_BINS - 1);
    sums->count++;
    sums->right += added.right;
    sums->nll -= log(fmax(added.likelihood, least_likelihood));
    sums->brier += added.brier;
    sums->bins[bin].count++;
    sums->bins[bin].right += added.right;
    sums->bins[bin].confidence += added.confidence;
    mc_cases_add(&sums->cases, added.entropy, !added.right);
}

static void add_class(mc_answer_sums *sums, const mc_scored_answer *answer) {
    const float *probabilities = answer->values;
    size_t truth = (size_t)*answer->truth, best = mc_floats_argmax(probabilities, answer->width);
    double brier = 0;
    for (size_t i = 0; i < answer->width; i++) {
        double miss = (double)probabilities[i] - (i == truth);
        brier += miss * miss;
    }
    if (answer->width == 2)
        brier /= 2; /* as in scikit-learn, that of the second class alone */
    /* The thresholds are for the entropy that the service reports, so take that very number. */
    double entropy = answer->sampled ? answer->prediction->predictive_entropy[answer->position]
                                     : mc_class_entropy(probabilities, answer->width);
    add_decision(sums, (decision){best == truth, probabilities[best], probabilities[truth], brier, entropy});
    sums->overlaps[truth].truth++;
    sums->overlaps[best].answer++;
    sums->overlaps[best].both += best == truth;
    if (sums->confusion)
        sums->confusion[truth * answer->width + best]++;
    for (size_t i = 0; sums->by_probability && i < answer->width; i++)
        mc_cases_add(&sums->by_probability[i], probabilities[i], i == truth);
}

static void add_labels(mc_answer_sums *sums, const mc_scored_answer *answer) {
    for (size_t i = answer->first; i < answer->end; i++) {
        double probability = answer->values[i];
        bool truth = answer->truth[i] != 0, yes = probability > 0.5;
        double likelihood = truth ? probability : 1 - probability;
        add_decision(sums, (decision){yes == truth, fmax(probability, 1 - probability), likelihood,
                                      (1 - likelihood) * (1 - likelihood), mc_label_entropy(probability)});
        size_t column = i - answer->first;
        sums->overlaps[column].truth += truth;
        sums->overlaps[column].answer += yes;
        sums->overlaps[column].both += truth && yes;
        if (sums->by_probability)
            mc_cases_add(&sums->by_probability[column], probability, truth);
    }
}

/* A mean that leaves out NaN. */
typedef struct {
    double sum, count;
} mean;

static void include(mean *total, double value) {
    total->sum += isnan(value) ? 0 : value;
    total->count += !isnan(value);
}

static void set_mean(mc_answer_scores *scores, mc_metric metric, mean total) {
    mc_set_metric(scores, metric, total.count > 0 ? total.sum / total.count : NAN);
}

/* Means over the classes that occur in the truth or the answers. As in scikit-learn, of two classes only the
 * second has a precision and recall, and a class that is never the answer has a precision of 0. */
static void finish_classes(const mc_answer_sums *sums, const mc_output_form *form, mc_answer_scores *scores) {
    bool is_binary = form->truth_width == 1 && form->width == 2;
    mean precision = {0}, recall = {0}, roc_auc = {0}, dice = {0}, iou = {0};
    for (size_t i = 0; i < sums->columns; i++) {
        const mc_overlap *overlap = &sums->overlaps[i];
        include(&dice, mc_dice(overlap));
        include(&iou, mc_iou(overlap));
        if (overlap->truth + overlap->answer == 0 || (is_binary && i == 0))
            continue;
        include(&precision, overlap->both / fmax(overlap->answer, 1));
        include(&recall, overlap->both / fmax(overlap->truth, 1));
        if (sums->by_probability)
            include(&roc_auc, mc_cases_auroc(&sums->by_probability[i]));
    }
    set_mean(scores, MC_PRECISION, precision);
    set_mean(scores, MC_RECALL, recall);
    if (sums->by_probability)
        set_mean(scores, MC_ROC_AUC, roc_auc);
    if (form->is_map) {
        set_mean(scores, MC_DICE, dice);
        set_mean(scores, MC_IOU, iou);
    }
}

static void finish(const mc_answer_sums *sums, const mc_output_form *form, mc_answer_scores *scores) {
    double gap = 0;
    for (size_t i = 0; i < MC_ECE_BINS; i++)
        gap += fabs(sums->bins[i].right - sums->bins[i].confidence);
    mc_set_metric(scores, MC_ACCURACY, sums->right / sums->count);
    mc_set_metric(scores, MC_NLL, sums->nll / sums->count);
    mc_set_metric(scores, MC_BRIER, sums->brier / sums->count);
    mc_set_metric(scores, MC_ECE, gap / sums->count);
    mc_set_metric(scores, MC_ERROR_AUROC, mc_cases_auroc(&sums->cases));
    finish_classes(sums, form, scores);
    scores->kept_metric = MC_ACCURACY;
}

static bool is_wrong_class(const float *probabilities, const float *truth, size_t width) {
    return mc_floats_argmax(probabilities, width) != (size_t)*truth;
}

static bool has_wrong_label(const float *probabilities, const float *truth, size_t width) {
    for (size_t i = 0; i < width; i++)
        if ((probabilities[i] > 0.5) != (truth[i] != 0))
            return true;
    return false;
}

const mc_scoring_method mc_score_classes = {.add = add_class, .finish = finish, .is_wrong = is_wrong_class};

const mc_scoring_method mc_score_labels = {.columns = {"by_label", "Label"},
                                           .fewest_columns = 1,
                                           .add = add_labels,
                                           .finish = finish,
                                           .is_wrong = has_wrong_label};
