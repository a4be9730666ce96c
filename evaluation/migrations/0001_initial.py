import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("patients", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", models.CharField(blank=True, max_length=120)),
                (
                    "where",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='Which patients, such as {"tumour": ["breast"], "age": {"min": 60}}.',
                    ),
                ),
                (
                    "event_types",
                    models.JSONField(blank=True, default=list, help_text="Empty means all."),
                ),
                (
                    "horizon",
                    models.CharField(
                        blank=True,
                        help_text="How far ahead an alert counts, such as 3d or 12h. By default 3d, or one step.",
                        max_length=20,
                    ),
                ),
                (
                    "min_notice",
                    models.CharField(
                        default="0d",
                        help_text="Entries closer to the event than this are left out.",
                        max_length=20,
                        verbose_name="minimum notice",
                    ),
                ),
                (
                    "miss_cost",
                    models.FloatField(
                        default=10,
                        help_text="How many false alarms are as bad as one missed warning.",
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                        verbose_name="cost of a miss",
                    ),
                ),
                (
                    "holdout",
                    models.FloatField(
                        default=0.15,
                        help_text="Patients kept unseen for a final check. One who has a side already keeps it.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(0.9),
                        ],
                        verbose_name="held-out share",
                    ),
                ),
                (
                    "seed",
                    models.PositiveIntegerField(
                        default=0, validators=[django.core.validators.MaxValueValidator(2147483647)]
                    ),
                ),
                ("edition", models.UUIDField(default=uuid.uuid4, editable=False)),
                (
                    "erased_patients",
                    models.PositiveIntegerField(
                        default=0,
                        editable=False,
                        help_text="Erased since it was frozen, which changed its figures.",
                    ),
                ),
                (
                    "erased_at",
                    models.DateTimeField(
                        editable=False, help_text="Of the last of them.", null=True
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
                    "cohort",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="studies",
                        to="patients.cohort",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "studies",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Side",
            fields=[
                (
                    "patient",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="side",
                        serialize=False,
                        to="patients.patient",
                    ),
                ),
                (
                    "held_out",
                    models.BooleanField(help_text="Empty until a study draws it.", null=True),
                ),
                (
                    "seen",
                    models.BooleanField(
                        default=False,
                        help_text="Used by a study that held nobody out, or exported.",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "side in studies",
            },
        ),
        migrations.CreateModel(
            name="FrozenCopy",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="copy",
                        serialize=False,
                        to="evaluation.study",
                    ),
                ),
                ("variables", models.JSONField()),
                ("held_out", models.JSONField(help_text="The clinic's ids.")),
                ("patients", models.BinaryField()),
                ("readings", models.BinaryField()),
                ("events", models.BinaryField()),
                ("context", models.BinaryField()),
            ],
        ),
    ]
