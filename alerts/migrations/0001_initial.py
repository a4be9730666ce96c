import uuid

import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Activity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("what", models.TextField()),
                ("note", models.TextField(blank=True)),
            ],
            options={
                "verbose_name_plural": "notes and steps on alerts",
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "silent",
                    models.BooleanField(help_text="What a silent release would have raised."),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("closed", "Closed")],
                        default="open",
                        max_length=10,
                    ),
                ),
                (
                    "urgency",
                    models.SmallIntegerField(help_text="From 0 for monitor to 5 for emergency."),
                ),
                (
                    "revision",
                    models.PositiveIntegerField(
                        default=0, help_text="Grows with each new finding."
                    ),
                ),
                ("opened_at", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                ("escalate_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "escalated_urgency",
                    models.SmallIntegerField(default=-1, help_text="When it last escalated."),
                ),
                ("snoozed_until", models.DateTimeField(null=True)),
                (
                    "responded_at",
                    models.DateTimeField(help_text="First claimed or closed by a user.", null=True),
                ),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("advice", "Advice given"),
                            ("seen", "Seen"),
                            ("admitted", "Admitted"),
                            ("not_needed", "Not needed"),
                            ("unreachable", "Unreachable"),
                            ("test_normal", "Test normal"),
                            ("lapsed", "Lapsed"),
                        ],
                        max_length=20,
                    ),
                ),
            ],
            options={
                "ordering": ["-state", "-urgency", "due_at", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("rule", "Rule"), ("test", "Test"), ("check", "Check")],
                        help_text="A rule fired, a test was abnormal or missed, or something needs checking.",
                        max_length=10,
                    ),
                ),
                (
                    "consequence",
                    models.CharField(
                        choices=[
                            ("monitor", "Monitor"),
                            ("self_care", "Self-care"),
                            ("test", "Test"),
                            ("call", "Call"),
                            ("visit", "Visit"),
                            ("emergency", "Emergency"),
                        ],
                        max_length=10,
                    ),
                ),
                ("at", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                (
                    "key",
                    models.PositiveIntegerField(
                        help_text="The rule's number in its set.", null=True
                    ),
                ),
                ("rule", models.TextField(blank=True)),
                (
                    "step",
                    models.IntegerField(help_text="Of the row on which the rule fired.", null=True),
                ),
                (
                    "reported_at",
                    models.DateTimeField(help_text="When the patient reported it.", null=True),
                ),
                ("reason", models.TextField()),
                ("values", models.JSONField(default=list)),
                ("instruction", models.TextField(blank=True)),
                (
                    "quiet",
                    models.BooleanField(
                        default=False, help_text="It came in the quiet time after closing."
                    ),
                ),
                (
                    "answered",
                    models.BooleanField(default=False, help_text="Its test no longer waits."),
                ),
                (
                    "retracted",
                    models.BooleanField(default=False, help_text="A reading was corrected since."),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("time", models.DateTimeField()),
                ("repeat", models.PositiveIntegerField()),
                ("old", models.JSONField()),
                ("new", models.JSONField(help_text="Empty for a withdrawal.", null=True)),
                ("reason", models.TextField()),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "occasion",
                    models.CharField(
                        choices=[
                            ("opened", "A new alert is waiting"),
                            ("raised", "An alert has become more urgent"),
                            ("overdue", "An alert is overdue"),
                            ("trial", "This is a trial notification"),
                        ],
                        max_length=10,
                    ),
                ),
                ("at", models.DateTimeField()),
                (
                    "send_at",
                    models.DateTimeField(
                        db_index=True, help_text="Empty once delivered.", null=True
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("delivered_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["-at"],
            },
        ),
    ]
