import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import patients.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("files", models.JSONField()),
                ("counts", models.JSONField(default=dict)),
                (
                    "live",
                    models.BooleanField(
                        default=False, help_text="A call with live entries, not files."
                    ),
                ),
                (
                    "variables",
                    models.JSONField(
                        default=dict,
                        help_text="By id, each field that it changed, before and after; null if new.",
                    ),
                ),
                (
                    "study_days",
                    models.BooleanField(default=False, help_text="Counted from a made-up day 0."),
                ),
                ("undone_at", models.DateTimeField(null=True)),
                (
                    "by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Cohort",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=80,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w. -]*\\Z", "Use letters, digits, spaces and . _ - only."
                            )
                        ],
                    ),
                ),
                (
                    "step",
                    models.CharField(
                        choices=[("30min", "30min"), ("1h", "1h"), ("1d", "1d"), ("7d", "7d")],
                        default="1d",
                        max_length=10,
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        default="UTC",
                        max_length=64,
                        validators=[patients.models.validate_time_zone],
                    ),
                ),
                (
                    "simulated",
                    models.BooleanField(default=False, help_text="Every page will say so."),
                ),
                (
                    "provisional",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="It holds an import that is being written.",
                    ),
                ),
                (
                    "members",
                    models.ManyToManyField(
                        blank=True, related_name="cohorts", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": [django.db.models.functions.text.Lower("name")],
            },
        ),
        migrations.CreateModel(
            name="HiddenImport",
            fields=[
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="patients.import",
                    ),
                ),
                (
                    "alive_at",
                    models.DateTimeField(
                        help_text="Of its writer. Empty once it is to go.", null=True
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="import",
            name="cohort",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="imports",
                to="patients.cohort",
            ),
        ),
        migrations.AddField(
            model_name="import",
            name="overlaps",
            field=models.ManyToManyField(related_name="overlapped_by", to="patients.import"),
        ),
        migrations.CreateModel(
            name="Patient",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "code",
                    models.CharField(help_text="The clinic's id, as imported.", max_length=200),
                ),
                (
                    "cohort",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="patients",
                        to="patients.cohort",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="patients.import",
                    ),
                ),
            ],
            options={
                "ordering": ["code"],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.DateTimeField()),
                ("timed", models.BooleanField(help_text="False when only the date is known.")),
                ("step", models.IntegerField(help_text="By the cohort's clock.")),
                ("type", models.CharField(max_length=200)),
                ("end", models.DateTimeField(null=True)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="patients.import",
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="patients.patient",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Details",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("followup_end", models.DateTimeField(null=True)),
                ("attributes", models.JSONField(help_text="Values by variable id.")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="patients.import",
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="details",
                        to="patients.patient",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "details",
            },
        ),
        migrations.CreateModel(
            name="Questionnaire",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("set_up", models.JSONField()),
                ("fit", models.JSONField()),
                ("replay", models.JSONField(help_text="Null with too few patients.", null=True)),
                ("in_use", models.BooleanField(default=False)),
                (
                    "by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "cohort",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questionnaires",
                        to="patients.cohort",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="SavedMapping",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80)),
                ("options", models.JSONField()),
                (
                    "cohort",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mappings",
                        to="patients.cohort",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "name",
                    models.CharField(
                        help_text="Of the cohort, which may not exist yet.", max_length=80
                    ),
                ),
                ("settings", models.JSONField(help_text="Of a new cohort.")),
                ("options", models.JSONField()),
                ("preview", models.JSONField(null=True)),
                (
                    "outcome",
                    models.JSONField(help_text="Set once the files are imported.", null=True),
                ),
                (
                    "refusal",
                    models.TextField(
                        blank=True, help_text="It may quote cells, so the job lacks it."
                    ),
                ),
                (
                    "by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.job",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="UploadedFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("data", models.BinaryField()),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="patients.upload",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Variable",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "type",
                    models.CharField(
                        choices=[("number", "number"), ("category", "category"), ("text", "text")],
                        max_length=10,
                    ),
                ),
                (
                    "is_attribute",
                    models.BooleanField(default=False, help_text="Of a patient, not of the diary."),
                ),
                ("label", models.CharField(blank=True, max_length=200)),
                ("group", models.CharField(blank=True, max_length=200)),
                ("unit", models.CharField(blank=True, max_length=200)),
                (
                    "min",
                    models.FloatField(
                        blank=True, help_text="Lower readings are set aside.", null=True
                    ),
                ),
                (
                    "max",
                    models.FloatField(
                        blank=True, help_text="Higher readings are set aside.", null=True
                    ),
                ),
                (
                    "worse",
                    models.CharField(
                        blank=True,
                        choices=[("high", "high"), ("low", "low"), ("both", "both")],
                        max_length=4,
                    ),
                ),
                (
                    "period",
                    models.CharField(
                        blank=True,
                        help_text="Only of context: the time that a value describes.",
                        max_length=12,
                    ),
                ),
                (
                    "aliases",
                    models.JSONField(
                        blank=True, default=list, help_text="Spellings merged into it."
                    ),
                ),
                (
                    "cohort",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="variables",
                        to="patients.cohort",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.DateTimeField()),
                ("timed", models.BooleanField(help_text="False when only the date is known.")),
                ("step", models.IntegerField(help_text="By the cohort's clock.")),
                ("number", models.FloatField(null=True)),
                ("text", models.TextField(null=True)),
                (
                    "repeat",
                    models.PositiveIntegerField(
                        help_text="Its number among identical lines of its file."
                    ),
                ),
                ("set_aside", models.BooleanField(help_text="Outside the plausible range.")),
                (
                    "patient",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="readings",
                        to="patients.patient",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="patients.import",
                    ),
                ),
                (
                    "variable",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="readings",
                        to="patients.variable",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ContextValue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "time",
                    models.DateTimeField(
                        help_text="A date is the last one that the value describes."
                    ),
                ),
                ("timed", models.BooleanField(help_text="False when only the date is known.")),
                ("number", models.FloatField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="context_values",
                        to="patients.import",
                    ),
                ),
                (
                    "variable",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="context_values",
                        to="patients.variable",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="patient",
            constraint=models.UniqueConstraint(fields=("cohort", "code"), name="one_patient_code"),
        ),
        migrations.AddConstraint(
            model_name="questionnaire",
            constraint=models.UniqueConstraint(
                condition=models.Q(("in_use", True)),
                fields=("cohort",),
                name="one_questionnaire_in_use",
            ),
        ),
        migrations.AddConstraint(
            model_name="savedmapping",
            constraint=models.UniqueConstraint(fields=("cohort", "name"), name="one_mapping_name"),
        ),
        migrations.AddConstraint(
            model_name="variable",
            constraint=models.UniqueConstraint(fields=("cohort", "name"), name="one_variable_name"),
        ),
        migrations.AddIndex(
            model_name="reading",
            index=models.Index(
                fields=["patient", "step", "set_aside", "source"], name="reading_by_row"
            ),
        ),
        migrations.AddIndex(
            model_name="reading",
            index=models.Index(fields=["source", "patient"], name="reading_by_source"),
        ),
        migrations.AddIndex(
            model_name="reading",
            index=models.Index(fields=["variable", "source"], name="reading_by_variable"),
        ),
        migrations.AddIndex(
            model_name="reading",
            index=models.Index(
                condition=models.Q(("set_aside", True)),
                fields=["variable", "source", "set_aside"],
                name="reading_set_aside",
            ),
        ),
        migrations.AddConstraint(
            model_name="reading",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("number", None), ("text__isnull", False)),
                    models.Q(("number__isnull", False), ("text", None)),
                    _connector="OR",
                ),
                name="number_or_text",
            ),
        ),
    ]
