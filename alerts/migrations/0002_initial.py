import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import alerts.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("alerts", "0001_initial"),
        ("patients", "0001_initial"),
        ("rules", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "cohort",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="patients.cohort",
                    ),
                ),
                (
                    "quiet_time",
                    models.CharField(
                        default="24h",
                        help_text="For this long after an alert is closed, only something more urgent or an emergency opens a new one.",
                        max_length=20,
                        validators=[alerts.models.validate_duration],
                    ),
                ),
                (
                    "late_limit",
                    models.CharField(
                        default="3d",
                        help_text="Older entries are history: they are stored, and page nobody.",
                        max_length=20,
                        validators=[alerts.models.validate_late_limit],
                    ),
                ),
                (
                    "silence_limit",
                    models.CharField(
                        default="3d",
                        help_text="A patient with no entry for this long is listed as not reporting.",
                        max_length=20,
                        validators=[alerts.models.validate_duration],
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("name", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="activity",
            name="by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="claimed_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="cohort",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="alerts",
                to="patients.cohort",
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="patient",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="alerts",
                to="patients.patient",
            ),
        ),
        migrations.AddField(
            model_name="activity",
            name="alert",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="activities",
                to="alerts.alert",
            ),
        ),
        migrations.CreateModel(
            name="AskedTest",
            fields=[
                (
                    "finding",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="test",
                        serialize=False,
                        to="alerts.finding",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("normal", "Normal"),
                            ("abnormal", "Abnormal"),
                            ("missed", "Missed"),
                            ("dropped", "Not waited for"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=10,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="finding",
            name="alert",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="findings",
                to="alerts.alert",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="source",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="patients.import",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="version",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="rules.version",
            ),
        ),
        migrations.AddField(
            model_name="correction",
            name="by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="correction",
            name="patient",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="corrections",
                to="patients.patient",
            ),
        ),
        migrations.AddField(
            model_name="correction",
            name="source",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="patients.import",
            ),
        ),
        migrations.AddField(
            model_name="correction",
            name="variable",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="+",
                to="patients.variable",
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="alert",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notifications",
                to="alerts.alert",
            ),
        ),
        migrations.CreateModel(
            name="Target",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "channel",
                    models.CharField(
                        choices=[("email", "Email"), ("webhook", "Webhook")], max_length=10
                    ),
                ),
                (
                    "address",
                    models.CharField(
                        help_text="An email address, or a webhook's URL.", max_length=500
                    ),
                ),
                (
                    "least",
                    models.CharField(
                        choices=[
                            ("monitor", "Monitor"),
                            ("self_care", "Self-care"),
                            ("test", "Test"),
                            ("call", "Call"),
                            ("visit", "Visit"),
                            ("emergency", "Emergency"),
                        ],
                        default="test",
                        help_text="Less urgent alerts notify only when they are overdue.",
                        max_length=10,
                        verbose_name="least urgent consequence",
                    ),
                ),
                (
                    "only_overdue",
                    models.BooleanField(
                        default=False,
                        help_text="For whoever backs up the nurses.",
                        verbose_name="only when an alert is overdue",
                    ),
                ),
                ("secret", models.CharField(blank=True, editable=False, max_length=100)),
                (
                    "cohort",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="targets",
                        to="patients.cohort",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="notification",
            name="target",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notifications",
                to="alerts.target",
            ),
        ),
        migrations.CreateModel(
            name="UnreadLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sent", models.TextField()),
                ("problem", models.TextField()),
                (
                    "cohort",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="patients.cohort",
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="patients.patient",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="patients.import",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["cohort", "silent", "state"], name="worklist"),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "open")),
                fields=("patient", "silent"),
                name="one_open_episode",
            ),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("closed_at", None), ("outcome", ""), ("state", "open")),
                    models.Q(
                        ("closed_at__isnull", False),
                        ("state", "closed"),
                        models.Q(("outcome", ""), _negated=True),
                    ),
                    _connector="OR",
                ),
                name="closed_with_an_outcome",
            ),
        ),
        migrations.AddConstraint(
            model_name="target",
            constraint=models.UniqueConstraint(
                fields=("cohort", "address"),
                name="one_target_address",
                violation_error_message="This address is notified already.",
            ),
        ),
    ]
