"""The classifiers behind the `classifier` fixture. The other libraries need their own install."""

from importlib import import_module

from sklearn.linear_model import LogisticRegression

OTHER_LIBRARIES = ("xgboost", "lightgbm", "catboost", "skorch")


def scikit_learn(**options):
    return LogisticRegression(max_iter=500, **options)


def xgboost(**options):
    from xgboost import XGBClassifier

    return XGBClassifier(n_estimators=8, min_child_weight=0, subsample=0.9, n_jobs=1, **options)


def lightgbm(**options):
    from lightgbm import LGBMClassifier

    small = {"min_child_samples": 1, "min_data_in_bin": 1, "learning_rate": 0.5}
    return LGBMClassifier(n_estimators=8, n_jobs=1, verbose=-1, **small, **options)


def catboost(**options):
    from catboost import CatBoostClassifier

    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    return CatBoostClassifier(iterations=10, depth=4, **quiet, **options)


def skorch(outputs=8, **options):
    import torch
    from networks import Linear
    from skorch import NeuralNetBinaryClassifier, NeuralNetClassifier

    options = {"optimizer": torch.optim.Adam, "lr": 0.3, "max_epochs": 15} | options
    options |= {"module__outputs": outputs, "train_split": None, "verbose": 0}
    if outputs == 1:
        return NeuralNetBinaryClassifier(Linear, **options)
    return NeuralNetClassifier(Linear, criterion=torch.nn.CrossEntropyLoss, **options)


def regressor(library):
    """Return a library's regressor, with the settings of its classifier above."""
    module = import_module(library)
    if library == "skorch":
        settings = skorch(outputs=1)
        kept = "optimizer", "lr", "max_epochs", "module__outputs", "train_split", "verbose"
        options = {name: getattr(settings, name) for name in kept}
        return module.NeuralNetRegressor(settings.module, **options | {"max_epochs": 60})
    classifier = globals()[library]()
    options = {
        name: value for name, value in classifier.get_params().items() if name != "objective"
    }
    return getattr(module, type(classifier).__name__.replace("Classifier", "Regressor"))(**options)
